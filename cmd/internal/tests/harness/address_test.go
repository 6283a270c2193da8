package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

func TestAFreeAddressIsFreeWhileOtherTestsStartProcesses(t *testing.T) {
	var starters sync.WaitGroup
	t.Cleanup(starters.Wait)
	for range 4 {
		starters.Go(func() {
			for t.Context().Err() == nil {
				if err := exec.Command(os.Args[0], "-test.list=none").Run(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range 500 {
		listener, err := net.Listen("tcp", FreeAddress(t))
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
	}
}

func TestTwoProcessesNeverGetTheSameAddress(t *testing.T) {
	const count = 500 // by chance alone, they would share about eleven
	ours := map[string]bool{}
	for range count {
		ours[FreeAddress(t)] = true
	}
	if os.Getenv("PRINT_ADDRESSES") != "" {
		for address := range ours {
			fmt.Println(address)
		}
		return
	}
	other := exec.Command(os.Args[0], "-test.run="+t.Name())
	other.Env = append(os.Environ(), "PRINT_ADDRESSES=1")
	theirs := Finish(t, other).OK(t)
	if got := strings.Count(theirs, "127.0.0.1:"); got != count || len(ours) != count {
		t.Fatalf("got %d and %d different addresses, want %d each", len(ours), got, count)
	}
	for address := range strings.FieldsSeq(theirs) {
		if ours[address] {
			t.Errorf("both got %s", address)
		}
	}
}

func TestAPortThatIsListenedOnIsNotFree(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if address, _ := listener.Addr().(*net.TCPAddr); isFree(address.Port) {
		t.Errorf("%s counts as free", address)
	}
}
