uint8 OTHER=0
uint8 LEFT_HAND_RAISED=3
uint8 RIGHT_HAND_RAISED=4
uint8 BOTH_HANDS_RAISED=5
uint8 WAVING=6

uint8 INDEPENDENT=0
uint8 RIGHT=1
uint8 LEFT=2

std_msgs/Header header
uint8 gesture
uint8 handedness
