"""The rules that only other systems' tool sets need, so that those sets have nothing to do but translate."""
