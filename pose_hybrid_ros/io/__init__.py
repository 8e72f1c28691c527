"""Everything between bytes and the estimator: messages, bags, clips and result files. Nothing here needs ROS."""
