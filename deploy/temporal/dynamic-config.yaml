# Temporal reads this file again every minute.

# Nothing here uses its HTTP API, which on Linux a page on another site could reach at the container's own address.
frontend.httpAllowedHosts:
  - value: [nobody.invalid]
