package service

// NoticeDays gives the configured notice for a breaking change to a contract, or 0.
func (s *Service) NoticeDays() int { return s.config.Review.NoticeDays }
