package api_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
)

// TestMain fails a run of all tests in which some operation never succeeded, for then nothing has checked its schemas.
func TestMain(m *testing.M) {
	code := m.Run()
	given := func(name string) bool { return flag.Lookup("test."+name).Value.String() != "" }
	if code == 0 && !slices.ContainsFunc([]string{"run", "skip", "list", "fuzz"}, given) {
		for _, route := range slices.Sorted(maps.Keys(spec.operations)) {
			if _, succeeded := spec.succeeded.Load(spec.operations[route]); !succeeded {
				fmt.Printf("FAIL: no test makes a successful request to %s\n", route)
				code = 1
			}
		}
	}
	os.Exit(code)
}

// maxInspectedBytes keeps a test that moves much data from paying for it twice. Of a longer body, only whole lines and events are checked.
const maxInspectedBytes = 1 << 20

// An inspector is a transport that holds all that passes through it to openapi.json.
type inspector struct {
	*http.Transport
	mutex  sync.Mutex
	faults []error
}

func (i *inspector) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := i.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	x := exchange{request: request, status: response.StatusCode, header: response.Header}
	if request.GetBody != nil && response.StatusCode < 400 {
		body, _ := request.GetBody() // it is in memory
		x.sent, _ = io.ReadAll(body)
	}
	response.Body = &inspectedBody{ReadCloser: response.Body, by: i, exchange: x}
	return response, nil
}

func (i *inspector) inspect(x exchange) {
	if err := spec.check(x); err != nil {
		i.mutex.Lock()
		defer i.mutex.Unlock()
		i.faults = append(i.faults, fmt.Errorf("%s %.200s %.200s gave %d %.200s\n\tagainst openapi.json: %.600w",
			x.request.Method, x.request.URL.RequestURI(), x.sent, x.status, x.received, err))
	}
}

// verdict returns the first few faults.
func (i *inspector) verdict() error {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return errors.Join(i.faults[:min(len(i.faults), 10)]...)
}

// An inspectedBody keeps what is read of it, and is checked when it is closed.
type inspectedBody struct {
	io.ReadCloser
	by    *inspector
	mutex sync.Mutex // a stream is closed while it is being read
	exchange
}

func (b *inspectedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.received) < maxInspectedBytes {
		b.received, b.whole = append(b.received, into[:n]...), err == io.EOF && b.request.Method != http.MethodHead
	}
	return n, err
}

func (b *inspectedBody) Close() error {
	err := b.ReadCloser.Close()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.by.inspect(b.exchange)
	return err
}
