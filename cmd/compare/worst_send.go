package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/cadastre/eventlog/world"
)

// repeat sends one worst request after another for two thirds of a turn, and until
// one has been taken. It shortens a list or a batch that costs more than the node allows.
func (s *stallTrial) repeat(ctx context.Context, w worst) error {
	s.commands = world.MaxCommands
	for began, taken := time.Now(), false; !taken || time.Since(began) < s.lab.Duration*2/3; {
		r, err := w.next(ctx)
		if err != nil {
			return err
		}
		r.body, r.idempotencyKey = strings.Replace(r.body, "COUNT", fmt.Sprint(s.commands), 1), rand.Text()
		switch status, answer, err := s.ask(ctx, r); {
		case err != nil:
			return err
		case status < 300, w.refused && status < 500:
			taken = true
		case s.commands > 1 && (status == http.StatusRequestEntityTooLarge || bytes.Contains(answer, []byte(world.BatchFailed))):
			s.commands = s.commands * 3 / 4
		default:
			return fmt.Errorf("the answer was %d %.300s", status, answer)
		}
	}
	if s.commands < world.MaxCommands {
		logf("%s: %s was cut to %d, as the node refuses more", s.lab.row.Name, w.name, s.commands)
	}
	return nil
}

func (s *stallTrial) expect(ctx context.Context, r request) ([]byte, error) {
	status, answer, err := s.ask(ctx, r)
	if err == nil && status >= 300 {
		err = fmt.Errorf("%s %s: %d %.300s", r.method, r.path, status, answer)
	}
	return answer, err
}

func (s *stallTrial) ask(ctx context.Context, r request) (status int, answer []byte, err error) {
	sent, err := http.NewRequestWithContext(ctx, r.method, s.url()+r.path, strings.NewReader(r.body))
	if err != nil {
		return 0, nil, err
	}
	if r.token != "" {
		sent.Header.Set("Authorization", "Bearer "+r.token)
	}
	sent.Header.Set("Idempotency-Key", r.idempotencyKey)
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}
