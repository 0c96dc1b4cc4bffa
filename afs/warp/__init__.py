"""Our addition to the paper: face textures, the mesh warp and relighting."""
