"""Read and write clips and photos; label, watermark, sign and verify them."""
