"""How a caller proves who it is: tokens, passwords, sessions, one-time links and OAuth."""
