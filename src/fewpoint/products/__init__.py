"""What is made from a prediction, besides the classified scan."""
