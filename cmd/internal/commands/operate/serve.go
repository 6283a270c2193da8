package operate

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cadastre/api"
	"example.com/cadastre/cmd/internal/commands/admin"
	"example.com/cadastre/cmd/internal/support/demo"
	"example.com/cadastre/eventlog/world"
	"example.com/cadastre/raftnode"
)

const (
	defaultData     = "./cadastre-data"
	defaultDemoData = "./cadastre-demo"
	handOverTimeout = 5 * time.Second
	drainTimeout    = 10 * time.Second
)

type serveCommand struct {
	Data       string `placeholder:"DIR" help:"Data directory (default: ./cadastre-data, or ./cadastre-demo with --demo)."`
	HTTP       string `default:"127.0.0.1:7400" placeholder:"ADDRESS" help:"Address to serve the API on (default: ${default})."`
	Raft       string `default:"127.0.0.1:7401" placeholder:"ADDRESS" help:"Address to listen on for the other nodes (default: ${default})."`
	ID         string `placeholder:"NAME" help:"This node's name, which it keeps for good (default: a random one)."`
	Config     string `placeholder:"FILE" help:"JSON that patches the default settings, if this start creates the world."`
	SecretFile string `placeholder:"FILE" help:"File that holds the cluster's secret. Without it: CADASTRE_SECRET, then DIR/secret, which the first start writes."`
	Demo       bool   `help:"Run a world with simulated players."`

	OldSecretFile string   `group:"Cluster" placeholder:"FILE" help:"File that holds the secret to be replaced, which signs until \"cadastre cluster rotate\". Without it: CADASTRE_OLD_SECRET."`
	Join          []string `group:"Cluster" placeholder:"URL" help:"Join the cluster of the node at this HTTP address. It may be given several times, and may name this node. Harmless on a restart."`
	NonVoter      bool     `group:"Cluster" help:"Join as a read replica, which gets no vote."`
	AdvertiseHTTP string   `group:"Cluster" placeholder:"URL" help:"Where clients reach this node, if not at --http."`
	AdvertiseRaft string   `group:"Cluster" placeholder:"ADDRESS" help:"Where the other nodes reach this one, if not at --raft."`

	Archive       string `group:"Archive" placeholder:"URL" help:"Keep old history, and a continuous backup, at file:///DIR or s3://BUCKET/PREFIX?endpoint=URL. Every node must name the same one. S3 takes the usual AWS_ variables."`
	SegmentEvents uint64 `group:"Archive" default:"65536" help:"Events that are sealed together: a power of two."`
	KeepEvents    uint64 `group:"Archive" default:"10000000" help:"The newest events, which stay on a node that has an archive."`

	TLSCert        string   `group:"Public port" and:"tls" placeholder:"FILE" help:"Serve HTTPS with this certificate chain, in PEM."`
	TLSKey         string   `group:"Public port" and:"tls" placeholder:"FILE" help:"The certificate's private key, in PEM."`
	TrustedProxies []string `group:"Public port" placeholder:"CIDR" help:"Addresses or networks whose X-Forwarded-For is believed."`

	LogFormat       string        `group:"Tuning" enum:"text,json" default:"text" help:"Form of the log: text or json."`
	LogLevel        slog.Level    `group:"Tuning" default:"info" placeholder:"LEVEL" help:"debug, info, warn or error (default: ${default})."`
	ElectionTimeout time.Duration `group:"Tuning" default:"500ms" help:"How long a leader may be silent. Raise it, on all nodes, for slow links."`
	SnapshotEntries uint64        `group:"Tuning" default:"16384" help:"Raft entries between two cuts of the write-ahead log."`
	TrailingEntries uint64        `group:"Tuning" default:"65536" help:"Raft entries that a cut leaves. A node that is further behind needs a snapshot."`
	MinFreeMiB      uint32        `group:"Tuning" name:"min-free-mib" default:"128" help:"A leader whose disk has less room than this hands over, or else refuses writes."`
	ScrubInterval   time.Duration `group:"Tuning" default:"24h" help:"Time in which all stored data is read once, to find damage."`
}

func (*serveCommand) Help() string {
	return `With no flag, this runs a durable cluster of one. SIGTERM or Ctrl-C hands over the lead, finishes the requests under way and exits.

Examples:

	cadastre serve
	cadastre serve --demo
	cadastre serve --data ./n2 --http 127.0.0.1:7410 --raft 127.0.0.1:7411 \
	    --join http://127.0.0.1:7400 --secret-file ./cadastre-data/secret`
}

// Validate is called by the parser.
func (c *serveCommand) Validate() error {
	switch {
	case c.NonVoter && !c.joins():
		return errors.New("--non-voter needs --join")
	case c.Demo && (c.joins() || c.Config != "" || c.TLSCert != ""):
		return errors.New("--demo runs a world of its own, and takes no --join, --config or --tls-cert")
	case c.ElectionTimeout <= 0 || c.SnapshotEntries == 0 || c.TrailingEntries == 0 || c.MinFreeMiB == 0 || c.ScrubInterval <= 0:
		return errors.New("--election-timeout, --snapshot-entries, --trailing-entries, --min-free-mib and --scrub-interval must be above 0")
	case c.SegmentEvents == 0 || c.KeepEvents == 0:
		return errors.New("--segment-events and --keep-events must be above 0")
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context) error {
	if c.Demo {
		c.Data = cmp.Or(c.Data, defaultDemoData)
	}
	c.Data = cmp.Or(c.Data, defaultData)
	config := raftnode.Config{
		Dir: c.Data, ID: c.ID, Raft: c.Raft, AdvertiseRaft: c.AdvertiseRaft, NonVoter: c.NonVoter, Logger: c.logger(),
		ElectionTimeout: c.ElectionTimeout, SnapshotEntries: c.SnapshotEntries, TrailingEntries: c.TrailingEntries, MinFreeBytes: uint64(c.MinFreeMiB) << 20,
		ScrubInterval: c.ScrubInterval, Archive: c.Archive, SegmentEvents: c.SegmentEvents, KeepEvents: c.KeepEvents,
	}
	// Whatever can be wrong with the flags is found before anything is written.
	proxies, err := parseNetworks(c.TrustedProxies)
	if err != nil {
		return err
	}
	if config.Settings, err = c.settings(); err != nil {
		return err
	}
	if config.OldSecret, err = c.oldSecret(); err != nil {
		return err
	}
	contents, err := raftnode.Inspect(config)
	if err != nil {
		return err
	}
	listener, url, err := c.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if config.AdvertiseHTTP, err = c.advertisedURL(listener); err != nil {
		return err
	}
	if c.Demo {
		if config.Settings, err = claimForDemo(c.Data, contents); err != nil {
			return err
		}
	}
	if config.Secret, config.AwaitCall, err = c.secret(contents, config.OldSecret); err != nil {
		return err
	}
	starting := serveWhileStarting(listener, !contents.Data)
	defer starting.close()
	if c.joins() {
		if config.Join, err = c.askToJoin(config, starting.blankID); err != nil {
			return err
		}
	}

	node, err := raftnode.Start(ctx, config)
	if err != nil && ctx.Err() != nil {
		config.Logger.Info("stopped before the node had started", "error", err)
		return nil
	} else if err != nil {
		return err
	}
	if c.Config != "" && (c.joins() || contents.Data) {
		config.Logger.Info(`--config applies only to a new world; change the settings of this one with "cadastre config apply"`)
	}
	server := api.New(node, api.Options{Secret: config.Secret, Logger: config.Logger, TrustedProxies: proxies})
	config.Logger.Info("serving", "id", node.ID(), "http", url, "raft", node.RaftAddress(), "data", c.Data)
	c.printBanner(node, url)
	defer config.Logger.Info("stopped")
	return errors.Join(c.serve(ctx, node, server, starting, url, config), node.Close())
}

// serve returns once the context has ended and the requests under way are answered.
func (c *serveCommand) serve(ctx context.Context, node *raftnode.Node, server *api.Server, starting *startingServer, url string, config raftnode.Config) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if err := starting.handOver(server); err != nil {
			return err
		}
		if err := server.Serve(starting.port.publicListener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	if c.Demo {
		tasks.Go(func() error { return demo.Run(ctx, url, config.Secret) })
	}

	<-ctx.Done()
	config.Logger.Info("stopping")
	// The lead goes first, so that the requests still to be answered have a leader.
	handingOver, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverTimeout)
	defer cancel()
	node.Drain(handingOver)
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		config.Logger.Warn("cut off the requests that were still under way", "error", err)
	}
	return tasks.Wait()
}

func (c *serveCommand) settings() (world.JSON, error) {
	if c.Config == "" {
		return "", nil
	}
	patch, err := admin.ReadSettings(c.Config)
	if err != nil {
		return "", err
	}
	if _, err := world.DefaultSettings().Patch(patch); err != nil {
		return "", fmt.Errorf("%s: %w", c.Config, err)
	}
	return patch, nil
}

func (c *serveCommand) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// A publicListener is the public port, with TLS if that is asked for.
type publicListener struct {
	net.Listener
	tcp *net.TCPListener
}

// listen opens the public port, and returns its URL as seen from this machine.
func (c *serveCommand) listen() (publicListener, string, error) {
	var secure *tls.Config
	if c.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return publicListener{}, "", fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := net.Listen("tcp", c.HTTP)
	if err != nil {
		return publicListener{}, "", fmt.Errorf("cannot serve HTTP: %w; choose another address with --http", err)
	}
	public := publicListener{listener, listener.(*net.TCPListener)}
	if secure != nil {
		public.Listener = tls.NewListener(listener, secure)
	}
	return public, c.url(listener, "localhost"), nil
}
