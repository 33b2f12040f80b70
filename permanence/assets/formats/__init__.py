"""One reader for each mesh format. Only reading geometry imports trimesh, so a prepared object needs none."""
