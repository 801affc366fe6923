"""Agents asking each other for work.

A request and its one reply are a thread (threads.py). All the threads that follow from one instruction are a tree,
which has a depth (placement.py) and a budget (core/budget.py).
"""
