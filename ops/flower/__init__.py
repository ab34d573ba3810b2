"""Real Flower, on Stretto's broker."""
