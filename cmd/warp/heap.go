package main

// minHeap is never touched, so it takes no memory, but the garbage collector counts it. With the few
// megabytes that warp keeps, a tree of small files would otherwise spend a tenth of its time collecting.
var minHeap = make([]byte, 16<<20)
