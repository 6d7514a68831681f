"""The model directory, the locators and their compiled kernels."""
