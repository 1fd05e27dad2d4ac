package model

import "fmt"

// The error codes of the API.
const (
	CodeNotFound      = "NOT_FOUND"
	CodeAmbiguous     = "AMBIGUOUS"
	CodeBadInput      = "BAD_INPUT"
	CodeCursorExpired = "CURSOR_EXPIRED"
	CodeInternal      = "INTERNAL"
	CodeForbidden     = "FORBIDDEN"
	CodeTooLarge      = "TOO_LARGE"
	CodeTooComplex    = "TOO_COMPLEX"
	CodeTooCostly     = "TOO_COSTLY"
	CodeTimeout       = "TIMEOUT"
	CodeUnavailable   = "UNAVAILABLE"
)

// Error is a refusal that the caller can act on.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }

var errCursorExpired = &Error{CodeCursorExpired, "the cursor's snapshot is no longer kept; start again from the first page"}

func badInput(format string, args ...any) *Error {
	return &Error{CodeBadInput, fmt.Sprintf(format, args...)}
}
