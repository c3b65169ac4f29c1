"""The experiments on unsupervised learning and efficient codes, which use `spikingsorn.coding`."""
