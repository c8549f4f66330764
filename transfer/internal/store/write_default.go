//go:build !linux

package store

type mapping struct{}

func (*mapping) close() {}

func (p *partial) writeDense(data []byte, offset int64) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, err := p.file.WriteAt(data, offset)
	return err
}
