package operate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/cadastre/api"
	"example.com/cadastre/api/client"
	"example.com/cadastre/cmd/internal/support/connect"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

// joinTimeout leaves a member time to call the others.
const joinTimeout = 4 * time.Second

func (c *serveCommand) joins() bool { return strings.Join(c.Join, "") != "" }

// A joiner learns where a cluster's nodes listen for peers. Nothing else crosses
// the public port: the join itself is under mutual TLS.
type joiner struct {
	urls              []string
	secret, oldSecret raftnode.Secret
	blankID           string // this process's own; empty if it may found no cluster
}

// A joinAnswer is what one address says: a cluster, that it is blank, or an error.
type joinAnswer struct {
	cluster raftnode.Cluster
	blankID string
	err     error
}

func (c *serveCommand) askToJoin(config raftnode.Config, blankID string) (func(context.Context) (raftnode.Cluster, error), error) {
	j := joiner{connect.Flags{URL: c.Join}.URLs(), config.Secret, config.OldSecret, blankID}
	if c.NonVoter {
		j.blankID = ""
	}
	if _, err := client.New(client.Options{URLs: j.urls}); err != nil {
		return nil, fmt.Errorf("--join: %w", err)
	}
	return j.find, nil
}

// find asks every address at once. If all are blank, the first is to found the
// cluster; while any is silent, it may hold one.
func (j joiner) find(ctx context.Context) (raftnode.Cluster, error) {
	ctx, found := context.WithTimeout(ctx, joinTimeout)
	defer found()
	answers := make([]joinAnswer, len(j.urls))
	var asking sync.WaitGroup
	for i, url := range j.urls {
		asking.Go(func() {
			if answers[i] = j.ask(ctx, url); len(answers[i].cluster.Nodes) > 0 {
				found()
			}
		})
	}
	asking.Wait()
	if i := slices.IndexFunc(answers, func(a joinAnswer) bool { return len(a.cluster.Nodes) > 0 }); i >= 0 {
		return answers[i].cluster, nil
	}
	var err error
	for _, answer := range answers {
		if rejection := world.AsRejection(answer.err); rejection != nil && (err == nil || rejection.Code != world.Unavailable) {
			err = rejection
		}
	}
	switch {
	case err != nil:
		return raftnode.Cluster{}, err
	case j.blankID != "" && answers[0].blankID == j.blankID:
		return raftnode.Cluster{}, raftnode.ErrNoCluster
	}
	return raftnode.Cluster{}, world.Reject(world.Unavailable, "%s has not founded or joined a cluster yet", j.urls[0])
}

func (j joiner) ask(ctx context.Context, url string) joinAnswer {
	switch starting := startingAt(ctx, url); {
	case starting == holdsData:
		return joinAnswer{err: world.Reject(world.Unavailable, "%s is starting", url)}
	case starting != "":
		return joinAnswer{blankID: starting}
	}
	found, err := clusterAt(ctx, url, j.secret)
	if errors.Is(err, client.ErrUnauthenticated) && !j.oldSecret.IsZero() {
		found, err = clusterAt(ctx, url, j.oldSecret) // that node has yet to be given the new one
	}
	switch {
	case errors.Is(err, client.ErrUnauthenticated):
		return joinAnswer{err: world.Reject(world.Unauthenticated, "%s does not accept this node's secret (%v): give it the cluster's own with --secret-file or %s", url, err, connect.SecretVariable)}
	case errors.Is(err, client.ErrUnavailable), err != nil && ctx.Err() != nil:
		return joinAnswer{err: world.Reject(world.Unavailable, "%v; --join takes the HTTP address of a running node", err)}
	case err != nil:
		return joinAnswer{err: world.Reject(world.Invalid, "%v", err)}
	case len(found.Nodes) == 0:
		return joinAnswer{err: world.Reject(world.Unavailable, "%s has not joined a cluster itself", url)}
	}
	cluster := raftnode.Cluster{ID: found.ID, Leader: found.Leader}
	for _, node := range found.Nodes {
		cluster.Nodes = append(cluster.Nodes, raftnode.Member{ID: node.ID, Raft: node.Raft, Healthy: node.Healthy})
	}
	return joinAnswer{cluster: cluster}
}

// clusterAt makes a token for each try, as the waiting has no end.
func clusterAt(ctx context.Context, url string, secret raftnode.Secret) (client.Cluster, error) {
	token, err := api.MintToken(secret, world.Actor{Role: world.RoleAdmin, Name: "join"}, time.Minute)
	if err != nil {
		return client.Cluster{}, err
	}
	member, err := client.New(client.Options{URLs: []string{url}, Token: token, RetryFor: time.Second})
	if err != nil {
		return client.Cluster{}, err
	}
	return member.Cluster(ctx)
}

// startingAt returns the startingHeader of the node at url, or nothing for any other outcome.
func startingAt(ctx context.Context, url string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(url, "/")+"/healthz", nil)
	if err != nil {
		return ""
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return response.Header.Get(startingHeader)
}
