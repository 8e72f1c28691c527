"""`fusion_node`: one list of people from the joint clouds of several `pose_node`."""
