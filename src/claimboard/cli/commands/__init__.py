"""The commands, a module for each topic. main.py lists them. What two modules need lies one folder up."""
