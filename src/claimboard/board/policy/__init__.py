"""Who may do what. Nothing outside this folder decides that.

`Board.call` admits each call by roles.py. Where the answer depends on the row that a call names, the rule finds the
row and asks rights.py, or edits.py for a change to a task.
"""
