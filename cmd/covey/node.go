package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/covey-mesh/covey/app"
	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node"
)

func nodeCommand() *cobra.Command {
	return runsNode(&cobra.Command{
		Use:   "node",
		Short: "Run this device's node",
		Long: `Run this device's node, until Ctrl-C. The first run founds a mesh.
To join someone else's mesh, run "covey join" the first time.`,
		Example: `  covey node
  covey node --cores 2 --name laptop
  covey node --listen /ip4/0.0.0.0/tcp/4001 --announce /dns4/lab.example.org/tcp/4001`,
	})
}

func joinCommand() *cobra.Command {
	return runsNode(&cobra.Command{
		Use:   "join TICKET",
		Short: "Join a mesh and run this device's node",
		Long: `Join the mesh that a ticket from "covey invite" belongs to, and run this device's node.
Later, "covey node" is enough. A TICKET of - is read from standard input,
which keeps it from the device's other users.`,
		Example: `  covey join covey1...
  covey join - < ticket.txt`,
	})
}

func runsNode(cmd *cobra.Command) *cobra.Command {
	var config node.Config
	flags := cmd.Flags()
	flags.StringArrayVar(&config.Listen, "listen", nil, "a `MULTIADDR` to listen on; repeatable (default: all interfaces, TCP and QUIC)")
	flags.StringArrayVar(&config.Announce, "announce", nil, "a `MULTIADDR` that others can reach this node at; repeatable")
	flags.StringArrayVar(&config.Peers, "peer", nil, "a member's `MULTIADDR`, as \"covey info\" shows it; repeatable")
	flags.StringArrayVar(&config.Trust, "trust", nil, "run the commands that the node with this `PEER_ID` publishes, with no sandbox; repeatable")
	api := flags.String("api", "", "the loopback `HOST:PORT` of the HTTP API; port 0 picks one (default "+app.DefaultAddress+" if free)")
	flags.IntVar(&config.Cores, "cores", runtime.GOMAXPROCS(0), "compute on `N` cores; with 0, only store and answer")
	flags.StringVar(&config.Name, "name", "", "the `NAME` that others see; remembered (default: the host's)")
	flags.Func("disk", "keep the data folder within `SIZE`, such as 20GB; remembered (default: a tenth of the disk, and at least 2GiB)", func(text string) error {
		// The library would drop a decimal comma.
		size, err := humanize.ParseBytes(text)
		if config.Disk = int64(min(size, 1<<60)); err != nil || size == 0 || strings.Contains(text, ",") {
			return errors.New("it is not a size such as 500MB or 1.5GiB")
		}
		return nil
	})
	cmd.Args = asInUse
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		config.Dir, config.Log = dataDir(cmd), slog.Default()
		if len(args) > 0 {
			if config.Ticket, err = readTicket(args[0]); err != nil {
				return err
			}
		}
		if config.Runner, err = runnerCommand(); err != nil {
			return err
		}
		// Bound first, so that a port in use changes nothing on disk.
		listener, err := app.Listen(*api)
		if err != nil {
			return err
		}
		defer listener.Close()
		return runNode(cmd.Context(), config, listener)
	}
	return cmd
}

func readTicket(arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	if isTerminal(os.Stdin) {
		note("Paste the ticket, then press Enter and Ctrl-D.")
	}
	// Windows saves a ticket with a byte order mark, or as UTF-16.
	decoded := transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, record.MaxTicket+1))
	if err == nil && strings.TrimSpace(string(text)) == "" {
		err = misuse("there is no ticket on standard input")
	}
	return string(text), err
}

func runNode(ctx context.Context, config node.Config, listener net.Listener) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	// The node outlives whatever reads its log.
	signal.Ignore(syscall.SIGPIPE)
	// QUIC works with the system's buffers, and a volunteer may not be able to raise them.
	if err := os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true"); err != nil {
		return err
	}
	n, err := node.Start(config)
	if err != nil {
		return err
	}
	go func() {
		<-n.Done()
		stop()
	}()
	err = serve(ctx, n, config.Dir, listener)
	// What stopped the node explains whatever failed after it.
	if err = cmp.Or(n.Close(), err); err == nil {
		slog.Info("stopped")
	}
	return err
}

func serve(ctx context.Context, n *node.Node, dir string, listener net.Listener) error {
	info, err := n.Info(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	withdraw, err := client.Advertise(dir, client.Address{URL: app.URL(listener), Token: n.Token()})
	if err != nil {
		return err
	}
	if info.Founded {
		note("Founded a new mesh. Run `covey invite` for a ticket that lets another device join it.\n" +
			"Run `covey backup -o FILE` too, and keep that file safe: this folder has the only copy of the founder's key.\n" +
			"To join someone else's mesh instead, stop this node and run `covey join TICKET`.")
	}
	slog.Info("started", "name", info.Name, "id", info.ID, "cores", info.Cores, "dir", dir, "api", app.URL(listener))
	for _, addr := range info.Addrs {
		slog.Info("listening", "addr", addr)
	}
	return errors.Join(app.Serve(ctx, listener, n, slog.Default()), withdraw())
}
