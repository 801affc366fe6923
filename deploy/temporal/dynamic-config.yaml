# Temporal reads this file again every minute. It must exist, and Claimboard needs nothing in it.
{}
