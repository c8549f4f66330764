package session

// NoticeBase tells the user why a base is not used. Only the first reason in a transfer is
// given. The near end of ssh learns the same by itself, so a far end gives none.
func (s *Session) NoticeBase(message string) {
	if !s.endpoint.Far && !s.Report.noticedBase.Swap(true) {
		s.Report.Notice(message)
	}
}
