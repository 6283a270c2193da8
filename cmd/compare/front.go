package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strconv"
	"syscall"

	"example.com/cadastre/cmd/internal/support/heap"
)

// frontVariable names the file of a frontPlan, and so makes this program a front.
const frontVariable = "COMPARE_FRONT"

// A front is a handler in a process of its own, which like Cadastre's shares no
// runtime with the generator. It starts and stops its peer.
type front struct {
	*process
	frontPlan
}

type frontPlan struct {
	Peer  string // as --against names it
	Nodes int
	Maps  mapBytes

	Address, Dir, Program string
}

func (l *lab) startFront(ctx context.Context, plan frontPlan) (server, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	plan.Address, plan.Dir, plan.Program = addresses[0], l.dir, l.programs[plan.Peer]
	encoded, _ := json.Marshal(plan) // Cannot fail: it holds only text, bytes and a number.
	if err := os.WriteFile(l.path("front.json"), encoded, 0o600); err != nil {
		return nil, err
	}
	self := command("/proc/self/exe")
	self.Env = append(self.Env, frontVariable+"="+l.path("front.json"))
	f := &front{frontPlan: plan}
	if f.process, err = l.spawn("front-"+plan.Peer, self); err != nil {
		return nil, err
	}
	if err := f.await(ctx, func(ctx context.Context) error {
		_, _, err := get(ctx, f.url()+"/cities", "")
		return err
	}); err != nil {
		f.stop()
		return nil, err
	}
	return f, nil
}

// runFront is the front's process.
func runFront(ctx context.Context, planFile string) error {
	heap.Pace() // As Cadastre does.
	var plan frontPlan
	encoded, err := os.ReadFile(planFile)
	if err == nil {
		err = json.Unmarshal(encoded, &plan)
	}
	if err != nil {
		return err
	}
	var peer cleanup
	defer peer.stop()
	l, h := &lab{dir: plan.Dir, programs: map[string]string{plan.Peer: plan.Program}}, &handler{maps: plan.Maps}
	switch plan.Peer {
	case "valkey":
		h.store, err = l.openValkey(ctx, &peer)
	case "postgres":
		h.store, err = l.openPostgres(ctx, &peer)
	case "etcd":
		h.store, err = l.openEtcd(ctx, &peer, plan.Nodes)
	}
	if err != nil {
		return err
	}
	server := &http.Server{Addr: plan.Address, Handler: h.routes()}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (f *front) url() string { return "http://" + f.Address }

func (f *front) stop() { f.end(syscall.SIGTERM) }

func (f *front) catchUp(context.Context) error { return nil }

func (f *front) cities(ctx context.Context) (int, error) {
	if f.Peer == "bare" {
		return 0, errors.ErrUnsupported
	}
	count, _, err := get(ctx, f.url()+"/cities", "")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(count))
}

func (f *front) reports(context.Context) (int, error) { return 0, errors.ErrUnsupported }
