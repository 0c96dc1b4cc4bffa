assert torch.cosine_similarity(encoded, measured, dim=0).min() > 0.7
