"""Running a program: the `Network`, its state, and the two backends behind one interface.

Only `conversion` and `stock` import Brian2, and they are loaded on demand.
"""
