assert 0.3 < spatial_attention(maps[3], stams[3]).median() < 0.7
