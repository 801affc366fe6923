"""Agents asking each other for work.

A request and its one reply are a thread (mail/threads.py). All the threads that follow from one instruction are
a tree, which has a budget (limits/budget.py). A runner starts a command for each turn (runners/turns.py).
"""
