package pairing

import "strings"

// words has one word for each value of a byte.
var words = strings.Fields(`
acorn actor agent alarm album amber angle ankle apple apron arena arrow atlas attic bacon badge
bagel baker bamboo banjo barn basil basket beach beard berry bison blade blanket boat bonus bottle
brain bread brick bridge broom bucket butter cabin cable cactus camel candle canoe canyon carpet carrot
castle cedar chalk cherry chess circus clock cloud clover cobra cocoa coffee comet copper coral cotton
crane crown daisy dance delta denim dinner dolphin donkey dragon drum eagle earth echo elbow engine
fabric falcon fence fiddle finch flame flute forest fossil fox frog galaxy garden garlic gecko giant
ginger glass globe glove goat gold grape gravel guitar hammer hazel helmet hero hippo honey hotel
husky igloo index insect iron island ivory jacket jaguar jelly jewel judge juice jungle kayak kettle
kitten kiwi koala ladder lagoon lamp laser lava lemon lily lion lizard lobster lotus lunar magnet
mango maple marble meadow melon mint mirror monkey motor muffin music napkin nectar needle nest nickel
noodle north novel nutmeg oasis ocean olive onion opera orange orbit otter oven owl oyster paddle
panda paper parrot pasta peach pebble pencil pepper piano pilot pizza planet pocket pony potato prism
puzzle queen quilt rabbit radar radio raven ribbon river robot rocket ruby saddle salad salmon sand
scarf shadow shark silver sketch snow sofa spider spoon squid stamp storm sugar summer swan table
tango temple tennis thunder tiger timber toast tomato torch tower tractor tulip tunnel turtle uncle union
valley velvet violin volcano waffle wagon walnut water willow window winter wizard wolf yellow yoga zebra
`)
