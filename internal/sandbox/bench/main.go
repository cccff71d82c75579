// Command bench measures the real function beside the baseline, in one sandbox.
// Its arguments choose among the measures: cold, large, burst and stack.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	corev1 "k8s.io/api/core/v1"

	"cfn-aws-auth/internal/sandbox"
)

type bench struct {
	ctx            context.Context
	box            *sandbox.Sandbox
	ours, baseline string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(chosen []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	box, err := sandbox.Start(sandbox.ClusterName, sandbox.Account)
	if err != nil {
		return err
	}
	defer box.Stop()
	b := &bench{ctx: ctx, box: box}
	if b.ours, err = box.Build("./functions/mapping"); err != nil {
		return err
	}
	if b.baseline, err = box.Build("./internal/sandbox/baseline"); err != nil {
		return err
	}
	fmt.Printf("%s, %s/%s, %d cores\n\n| Measure | Ours | Baseline | Ratio |\n|---|---|---|---|\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, measure := range []struct {
		name string
		run  func() error
	}{{"cold", b.coldStart}, {"large", b.largeMap}, {"burst", b.burst}, {"stack", b.fullStack}} {
		if len(chosen) == 0 || slices.Contains(chosen, measure.name) {
			if err := measure.run(); err != nil {
				return fmt.Errorf("%s: %w", measure.name, err)
			}
		}
	}
	return nil
}

// compare takes samples of the two in turn, so that the machine's mood affects both, and prints the medians.
func (b *bench) compare(name, unit string, samples int, sample func(binary string) (float64, error)) error {
	var results [2][]float64
	for range samples {
		for i, binary := range []string{b.ours, b.baseline} {
			value, err := sample(binary)
			if err = errors.Join(err, b.ctx.Err()); err != nil {
				return err
			}
			results[i] = append(results[i], value)
		}
	}
	ours, baseline := median(results[0]), median(results[1])
	fmt.Printf("| %s | %.1f %s | %.1f %s | %.2f |\n", name, ours, unit, baseline, unit, ours/baseline)
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// reset leaves a cluster whose aws-auth has that many entries of other people's.
func (b *bench) reset(entries int) error {
	if err := b.box.Reset(); err != nil {
		return err
	}
	b.box.BypassProxy()
	var text strings.Builder
	for i := range entries {
		fmt.Fprintf(&text, "- rolearn: arn:aws:iam::%s:role/other-%d\n  username: other-%d\n  groups:\n    - readers\n    - writers\n", sandbox.Account, i, i)
	}
	return b.box.Edit(sandbox.AuthName, func(c *corev1.ConfigMap) { c.Data["mapRoles"] = text.String() })
}

func create(stack *sandbox.Stack, i int) cfn.Event {
	return stack.Event(cfn.RequestCreate, sandbox.Resource{LogicalID: fmt.Sprint("Role", i), Properties: sandbox.Properties{
		"ClusterName": sandbox.ClusterName, "PrincipalArn": fmt.Sprintf("arn:aws:iam::%s:role/new-%d", sandbox.Account, i),
		"KubernetesGroups": []string{"team"},
	}}, "", nil)
}
