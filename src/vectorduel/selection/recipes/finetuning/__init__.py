"""Fine-tuning of a transformer. PyTorch is imported only when one is trained."""
