package dicom

import (
	_ "embed" // for the dictionary
	"strconv"
	"strings"
	"sync"
)

// Each line is a group, a value representation and the elements that have it. dictionary.py writes it.
//
//go:embed dictionary.txt
var dictionaryText string

var dictionary = sync.OnceValue(func() map[tag]string {
	vrs := map[tag]string{}
	for line := range strings.Lines(dictionaryText) {
		fields := strings.Fields(line)
		for _, element := range fields[2:] {
			t, _ := strconv.ParseUint(fields[0]+element, 16, 32)
			vrs[tag(t)] = fields[1]
		}
	}
	return vrs
})

// vr returns the value representation that an implicit header leaves unsaid, or UN.
func (t tag) vr() string {
	if vr, ok := dictionary()[t]; ok {
		return vr
	}
	return "UN"
}
