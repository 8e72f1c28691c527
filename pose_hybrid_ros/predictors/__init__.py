"""Decision forests, Hough voting and neural networks as flat arrays, and the kernels that run them."""
