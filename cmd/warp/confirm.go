package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/warp/warp/transfer"
)

func confirm(ctx context.Context, out *output, offer transfer.Offer) bool {
	answer := strings.ToLower(out.ask(ctx, question(offer, out.destination)))
	return answer == "y" || answer == "yes"
}

func question(offer transfer.Offer, destination string) string {
	const most = 20
	amount := plural(offer.Files, "file", "files") + ", " + size(offer.Bytes)
	text := "The sender offers:\n"
	if offer.Exact {
		text = "The sender offers " + amount + ":\n"
	} else if offer.Bytes > 0 {
		text = "The sender offers at least " + amount + ":\n"
	}
	for _, name := range offer.Names[:min(len(offer.Names), most)] {
		text += "  " + printable(name) + "\n"
	}
	if len(offer.Names) > most {
		text += fmt.Sprintf("  and %d more\n", len(offer.Names)-most)
	}
	return text + "Receive into " + printable(destination) + "? [y/N] "
}
