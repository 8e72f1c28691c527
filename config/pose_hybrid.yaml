# The defaults. Copy this file, keep what you change, and pass it as params_file:=PATH.
/**:
  ros__parameters:
    # How joints are found. One of hybrid, votes, reference, poselets.
    method: "hybrid"
    # A model file made by `pose-hybrid train`; empty for the shipped one.
    model: ""
    # Follow people over time; false treats every frame alone.
    track: true
    # The most people reported in a frame. From 1 to 32.
    max_people: 8
    # The minimum probability of being a person that is reported. From 0.01 to 0.999.
    min_score: 0.5
    # People whose chest is nearer than this are ignored, metres. From 0.0 to 10.0.
    min_range: 0.3
    # People whose chest is farther than this are ignored, metres. From 0.5 to 10.0.
    max_range: 7.0
    # The direction against gravity in the optical frame, x y z; empty to work it out from the scene.
    up: []
    # Boxes in which nobody is reported, six numbers each: x y z of two opposite corners, metres. They are in the world
    # where the camera's pose is known, otherwise in the optical frame.
    exclude: []
    # True for a driver that flips the image horizontally. K is that of the flipped image.
    mirrored: false
    # Temporal smoothing of the joints: 0 is none, and more trades jitter for lag. From 0.0 to 1.0.
    smoothing: 0.5
    # reference, poselets: pixels between voters or windows. From 1 to 8.
    vote_step: 2
    # The longest edge of the geodesic graph, metres. From 0.03 to 0.5.
    edge_limit: 0.12
    # reference: false stops after the forests, as the paper's baseline does.
    use_extrema: true
    # poselets: infer elbows from the torso, and hands from the elbows.
    inference: true
    # poselets: the least probability c of an activation. From 0.0 to 1.0.
    poselet_threshold: 0.1
    # Joints below this confidence are left out of joints, markers and /tf. From 0.0 to 1.0.
    min_confidence: 0.2
    # Publish each person's frames on /tf. Listeners never forget a frame.
    publish_tf: false
    # Publish REP-155's /humans/bodies topics and frames. Needs hri_msgs.
    publish_hri: false
    # auto takes the first of image, compressedDepth and points that has frames; image, of the first two. One of auto,
    # image, compressed, points.
    input: "auto"
    # Metres per depth value; 0 for millimetres in integers and metres in floats. From 0.0 to 1000.0.
    depth_scale: 0.0
    # Whether the image is already undistorted; auto if its topic's name has `rect`. One of auto, true, false.
    rectified: "auto"
    # The camera's optical TF frame. It replaces an image's frame_id, and a cloud in another frame, such as base_link,
    # is transformed to it. Empty to take it from the messages.
    camera_frame: ""
    # A fixed TF frame with z up, in which people are tracked; empty for none.
    world_frame: ""
    # The TF frame of the outputs; empty for the input's.
    output_frame: ""
    # Metres around each person that depth_without_people removes too. From 0.0 to 0.5.
    people_margin: 0.05
    # An upright TF frame to publish for RViz's fixed frame; the launch files set it.
    view_frame: ""
