"""Click a few points of a 3D scan; get every point classified and every object separated."""
