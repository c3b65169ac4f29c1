"""The experiments on SORN's successors: further rules, and integrate-and-fire neurons."""
