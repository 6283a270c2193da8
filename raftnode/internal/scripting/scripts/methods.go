package scripts

import (
	"fmt"

	"github.com/go-json-experiment/json"
)

// A Method is one that ctx offers and the Host carries out. The parent sends each
// worker the list when it starts.
type Method struct {
	Name       string
	Parameters []string // as starlark.UnpackArgs takes them: "?" marks the optional
	Returns    Returns
	// ChangesCities says that a call outdates the cities that were sent with the Job.
	ChangesCities bool
}

// Returns says what a script gets from a Method, and so whether the worker waits for the Host.
type Returns uint8

const (
	// ReturnsNone costs no round trip: the call travels with the next message.
	// Starlark cannot catch an error, so a script cannot tell that a refusal comes late.
	ReturnsNone Returns = iota
	// ReturnsAnswer waits for the Host's answer.
	ReturnsAnswer
	// ReturnsCity is ReturnsAnswer, unless the first argument is the key of a city
	// that was sent with the Job. Then the Host gets a call of UsedCity instead.
	ReturnsCity
	// ReturnsTimerID waits only at a run's first call. TimerID gives the later answers.
	ReturnsTimerID
	// ReturnsNever ends the run. The Host must refuse the call.
	ReturnsNever
)

// UsedCity is the call that tells a Host of the use of a city that was sent with
// the Job. It has the arguments of the call that it replaces. A script cannot make it.
const UsedCity = "saw"

// TimerID returns the id that a Host must give a run's nth timer, counted from 1.
// It chooses the first, which must need no escape in JSON.
func TimerID(first string, n int) string {
	if n == 1 {
		return first
	}
	return fmt.Sprintf("%s-%04d", first, n)
}

func (w wire) sendMethods(methods []Method) error {
	text, err := json.Marshal(methods)
	if err != nil {
		return err
	}
	return w.send(methodsKind, string(text))
}

// receiveMethods returns them by name.
func (w wire) receiveMethods() (map[string]Method, error) {
	m, err := w.receive()
	if err != nil {
		return nil, err
	}
	var list []Method
	if m.kind != methodsKind || json.Unmarshal([]byte(m.field(0)), &list) != nil {
		return nil, errGarbled
	}
	byName := make(map[string]Method, len(list))
	for _, method := range list {
		byName[method.Name] = method
	}
	return byName, nil
}
