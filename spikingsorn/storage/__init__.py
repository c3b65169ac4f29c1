"""Recordings and checkpoints, in memory and on disk.

Reading them never compiles or evaluates anything.
"""
