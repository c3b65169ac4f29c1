"""From declarations to a compiled library.

    Model ─▶ structure ─▶ lowering ─▶ Brian2 objects ─▶ reading ─▶ Program
    Program ─▶ loops ─▶ cpp ─▶ toolchain ─▶ model.so

Only `lowering`, `reading` and `scripts` import Brian2. For a model, `build` runs the first two in a
child process and caches the result.
"""
