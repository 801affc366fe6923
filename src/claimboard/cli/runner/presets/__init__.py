"""Models' programs as CMD. Each has a driver, which reads what the program reports into a `Sitting`."""
