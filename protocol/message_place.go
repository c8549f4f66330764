package protocol

// A Place identifies the receiver's destination, so that a sender that finds it inside its source
// does not send it into itself. The zero Place is none.
type Place struct {
	Inode   uint64
	Context uint64 // a hash of where that inode is
	Shared  bool   // other hosts may mount the file system
}

func (p *Place) fields(w *wire) {
	w.uint64(&p.Inode)
	w.uint64(&p.Context)
	w.flag(&p.Shared)
}
