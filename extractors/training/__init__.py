"""The corpus, and the training and evaluation of the extraction models."""
