package session

import "fmt"

// NoticeBase tells the user why a base is not used. Only the first reason in a transfer is
// given. The near end of ssh learns the same by itself, so a far end gives none.
func (s *Session) NoticeBase(message string) {
	if !s.endpoint.Far && !s.Report.noticedBase.Swap(true) {
		s.Report.Notice(message)
	}
}

// NoticeWrongBase is NoticeBase for a file whose base is not the same at both ends.
func (s *Session) NoticeWrongBase(path string) {
	s.NoticeBase(fmt.Sprintf("the two ends' bases differ for %q; wherever they do, chunks travel in full", s.Shown(path)))
}
