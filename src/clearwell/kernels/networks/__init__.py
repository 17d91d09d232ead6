"""Small neural networks: one compiled engine that runs any of them, and a training loop for each paper."""
