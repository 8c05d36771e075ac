"""Decides what to do with an object, given what is declared, what is live and which stack asks.

Nothing here reads or writes. Each route gathers the facts, asks `decisions`, and carries out the answer.
"""
