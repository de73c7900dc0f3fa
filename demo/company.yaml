# An invented coffee roastery. `${name}` stands for the uid of an entry that was made earlier,
# and `${root}` for the Studio's folder.
# `by` makes the entry, `evidence` is what its verifier says, and `due_in_days` counts from today.
entries:
  shop:
    by: ada
    type: project
    title: Web shop
    owner: mason
    kind: product
    body: |
      ## Goal

      Sell half of what we roast directly, most of it by subscription.

      ## Scope

      - Prices, postage and stock
      - Subscriptions and gifts
      - The pages that help someone choose a coffee
  checkout:
    by: ada
    type: project
    title: The shop's checkout
    owner: mason
    member_of: ${shop}
    repo: ${root}/checkout
    body: |
      ## Goal

      Every order is charged what the page promised.

      ## Scope

      The code that prices an order, which has a git repository of its own.
  wholesale:
    by: ada
    type: project
    title: Wholesale for cafés
    owner: quill
    kind: client
    due_in_days: 45
    body: |
      ## Goal

      Ten cafés that order every week, with no order taken by phone.

      ## Scope

      A price list, terms, samples and an order form. We lend no machines.
  roastery:
    by: ada
    type: project
    title: Running the roastery
    owner: ada
    body: |
      ## Goal

      Every bag leaves within three days of its roast, and nothing runs out.

      ## Scope

      Green coffee, the roast plan, packaging and the newsletter.

  cents:
    by: mason
    type: decision
    title: Keep all prices in whole cents
    member_of: ${shop}
    body: |
      ## Context

      The old spreadsheet held euros as fractions, and two invoices were a cent off.

      ## Decision

      Every amount is a whole number of cents. Only the page turns it into euros.

      ## Consequences

      A discount has to be rounded, so each one needs a check.
  tiers:
    by: quill
    type: decision
    title: Price wholesale by weekly volume, with no contracts
    member_of: ${wholesale}
    body: |
      ## Context

      In the [café interviews](${interviews}.md), the lock-in was what kept owners from switching.

      ## Decision

      Three tiers, set by the average of the last four weeks.

      | Tier | Kilograms a week | Price a kilogram |
      |---|---|---:|
      | Corner | under 10 | €27.00 |
      | Busy | 10 to 25 | €24.50 |
      | Flagship | over 25 | €22.50 |

      ## Consequences

      A café can leave in any week, so we buy green coffee only two months ahead.
  roast-days:
    by: mason
    type: decision
    title: Roast on Mondays and Thursdays
    member_of: ${roastery}
    body: |
      ## Context

      With one roast day, a Tuesday order waited six days.

      ## Decision

      Roast twice a week. Orders close at noon on the day before.

      ## Consequences

      One more warm-up a week, and no order waits more than four days for its roast.
  decaf:
    by: quill
    type: decision
    title: Add a decaf to the range
    member_of: ${wholesale}
    body: |
      ## Context

      Three of the four cafés in the [interviews](${interviews}.md) keep a second supplier only
      for decaf.

      ## Decision

      Buy one 70 kg sack of the Huila decaf that scored well at the [cupping](${cupping}.md).

      ## Consequences

      It ties up about €780. If half is left after three months, we stop.

  voice:
    by: quill
    type: document
    title: How we write about coffee
    member_of: ${roastery}
    tags: writing
    body: |
      ## Summary

      Write as you would talk across the counter. This holds for the [shop](${shop}.md) and for
      [cafés](${wholesale}.md) alike.

      ## Rules

      1. Name the farm before the flavour.
      2. Give at most three tasting notes, all of them things that people eat.
      3. Give a roast date, and never say "fresh".

      | Instead of | Write |
      |---|---|
      | A symphony of stone fruit | Tastes of peach |
      | Ethically sourced | We paid €9.40 a kilogram |
      | Ships fast | Roasted Monday, posted Tuesday |
  interviews:
    by: quill
    type: document
    title: What four cafés told us
    member_of: ${wholesale}
    tags: research
    body: |
      ## Summary

      Nobody would switch for price alone. They would for a fixed delivery day and no contract.

      | Café | Kilograms a week | Would switch for | Buys decaf elsewhere |
      |---|---:|---|---|
      | Station kiosk | 28 | Delivery before seven | yes |
      | Bookshop café | 6 | No minimum order | yes |
      | Bakery | 14 | No contract | no |
      | Ferry terminal | 19 | No contract | yes |

      ## What follows

      - Put every price on one page, in [our own voice](${voice}.md).
      - Let them order from a phone, after closing time.
      - Send samples before anyone calls.
  cupping:
    by: ada
    type: note
    title: Cupping of the new samples
    status: accepted
    member_of: ${roastery}
    tags: green-coffee
    body: |
      Tasted blind, two days after the roast.

      | Lot | Tastes of | Score | Buy |
      |---|---|---:|---|
      | Guji, natural | Blueberry, cocoa | 87.5 | yes |
      | Huila, decaf | Toffee, orange | 84.0 | perhaps |
      | Cerrado, pulped | Peanut, a little paper | 80.5 | no |

      The Guji needs a slot in the [roast plan](${roast-plan}.md).
  market:
    by: ada
    type: note
    title: A stall at the Saturday market?
    body: The pitch by the fountain is free from next month. Ask what it costs, and about power.
  bags:
    by: quill
    type: request
    title: Order 2,000 recyclable bags
    member_of: ${roastery}
    action: purchase
    cost: €640
    body: |
      ## What exactly

      2,000 white 250 g bags with a valve, at €0.32 each, from our usual supplier.

      ## Why

      We have bags for five weeks, and delivery takes three. The [new label](${label}.md) goes on
      afterwards, so the order need not wait for it.

  postage:
    by: ada
    type: task
    title: Charge postage by weight
    member_of: ${shop}
    owner: mason
    priority: high
    target: "1.4"
    acceptance_criteria: Every parcel up to 5 kg has a rate
    checks: grep -q '^5000,' shop/postage.csv
    deliverables: shop/postage.csv
    evidence: Looked up 250 g, 1 kg and 5 kg. Each has a rate, in cents.
    body: The flat rate loses money on every order over a kilogram. Rates are in [cents](${cents}.md).
  sold-out:
    by: ada
    type: task
    title: Show the next roast day on sold-out coffees
    member_of: ${shop}
    owner: mason
    priority: medium
    target: "1.4"
    acceptance_criteria: A sold-out coffee stays listed, with the day that it is back
    checks: grep -q 'Back on' shop/sold-out.html
    deliverables: shop/sold-out.html
    evidence: The card stays on the page and names the day.
    body: People write in to ask whether a coffee is gone for good.
  discount:
    by: ada
    type: task
    title: Take 15% off for subscribers
    member_of: ${checkout}
    owner: mason
    priority: critical
    target: "1.4"
    acceptance_criteria: The total is right to the cent
    checks: python3 -B test_prices.py
    body: |
      ## Why

      We promised it on the sign-up page, and have been refunding it by hand.

      ## Notes

      Amounts are [whole cents](${cents}.md). Offices order twelve bags at a time.
  brew-guide:
    by: ada
    type: task
    title: Write the brew guide
    member_of: ${shop}
    owner: quill
    priority: medium
    target: "1.4"
    tags: writing
    acceptance_criteria: Filter, press and espresso each have a dose, a grind and a time
    deliverables: shop/brew-guide.md
    evidence: All three methods give dose, water, grind and time.
    body: One page that fits on the card in the box. Follow [how we write](${voice}.md).
  app:
    by: ada
    type: task
    title: Look into a phone app
    member_of: ${shop}
    priority: low
    body: Two customers asked for one. Find out what they cannot do today.
  pause:
    by: ada
    type: task
    title: Let subscribers pause for a holiday
    member_of: ${shop}
    owner: mason
    priority: high
    target: "1.5"
    due_in_days: 5
    depends_on: ${discount}
    acceptance_criteria:
      - A subscriber picks the day to resume
      - Nothing is charged or posted until then
    body: Most people who cancel say that they are going away, and few of them come back.
  photos:
    by: ada
    type: task
    title: Photograph the range in the new bags
    member_of: ${shop}
    owner: quill
    priority: low
    target: "1.5"
    acceptance_criteria: Each coffee has a square photo on the same background
    body: Three of the six photos still show the brown bags.
  alt-text:
    by: mason
    type: task
    title: Try the checkout with a keyboard and a screen reader
    member_of: ${shop}
    owner: vera
    priority: medium
    target: "1.5"
    tags: accessibility
    acceptance_criteria: Each obstacle is filed as a task, with the steps to meet it
    body: A customer could not reach the grind menu without a mouse. There may be more.
  reorder:
    by: mason
    type: task
    title: Reorder from a link in the receipt
    member_of: ${shop}
    priority: low
    acceptance_criteria: The link fills the basket with the same coffees and grind
    body: Most repeat orders are the same as the one before.

  price-list:
    by: ada
    type: task
    title: Put the wholesale prices on one page
    member_of: ${wholesale}
    owner: quill
    priority: high
    acceptance_criteria: The three tiers match the decision, and delivery is stated
    checks: grep -q 'Flagship' wholesale/prices.md
    deliverables: wholesale/prices.md
    evidence: Compared each tier with the decision. Delivery is in the last line.
    body: The figures are in the [decision on tiers](${tiers}.md).
  terms:
    by: ada
    type: task
    title: Write wholesale terms in plain words
    member_of: ${wholesale}
    owner: quill
    priority: high
    due_in_days: 2
    approval_required: "yes"
    depends_on: ${price-list}
    acceptance_criteria:
      - They cover ordering, payment and leaving
      - They fit on one page
    checks: test "$$(wc -w < wholesale/terms.md)" -lt 300
    deliverables: wholesale/terms.md
    evidence: All three topics are there, and nothing contradicts the price list.
    body: Cafés [told us](${interviews}.md) that long contracts put them off.
  cafe-form:
    by: ada
    type: task
    title: Build the order form for cafés
    member_of: ${wholesale}
    owner: mason
    priority: high
    due_in_days: 12
    depends_on: ["${price-list}", "${terms}"]
    acceptance_criteria:
      - Last week's order is filled in already
      - The price follows the café's tier
    body: Owners order after closing time, on a phone.
  invoices:
    by: ada
    type: task
    title: Draft each café's monthly invoice
    member_of: ${wholesale}
    owner: mason
    priority: medium
    depends_on: ${cafe-form}
    acceptance_criteria: One PDF a café, which lists every delivery and its tax
    body: Drafts only. ada reads and sends them.
  samples:
    by: ada
    type: task
    title: Plan sample boxes for six cafés
    member_of: ${wholesale}
    owner: quill
    priority: medium
    due_in_days: 9
    depends_on: ${terms}
    acceptance_criteria: Each box has two coffees, the price list and a personal note
    body: Begin with the four that we [interviewed](${interviews}.md).

  roast-plan:
    by: ada
    type: task
    title: Work out a weekly roast plan
    member_of: ${roastery}
    owner: mason
    priority: high
    acceptance_criteria: No batch is over the roaster's 12 kg
    checks: awk -F, 'NR > 1 && $$3 > 12 {exit 1}' roastery/plan.csv
    deliverables: roastery/plan.csv
    evidence: Four batches, the largest 12 kg, on the two roast days.
    body: Spread the week's orders over [two roast days](${roast-days}.md).
  newsletter:
    by: ada
    type: task
    title: Draft the newsletter on the new Guji
    member_of: ${roastery}
    owner: quill
    priority: medium
    due_in_days: 3
    tags: writing
    acceptance_criteria: It gives the origin, at most three tasting notes and the roast day
    checks: grep -q 'Thursday' roastery/newsletter.md
    deliverables: roastery/newsletter.md
    evidence: Two tasting notes, both as in the cupping. The roast day matches the plan.
    body: Use the notes from the [cupping](${cupping}.md).
  label:
    by: ada
    type: task
    title: Put the roast date on the front label
    member_of: ${roastery}
    owner: quill
    priority: medium
    acceptance_criteria: The date can be read from a metre away
    body: It is stamped underneath now, where nobody looks.
  stock-count:
    by: ada
    type: task
    title: Check the green coffee stock against the orders
    member_of: ${roastery}
    owner: vera
    priority: medium
    due_in_days: 7
    depends_on: ${roast-plan}
    acceptance_criteria: Each lot has the week in which it runs out
    body: We buy two months ahead, and the Huila looks low.

  release:
    by: mason
    type: release
    title: Shop 1.4
    version: "1.4"
    member_of: ${shop}
    body: Subscribers get their discount at the till, and postage follows the weight.
  gift-brief:
    by: mason
    type: design-brief
    title: Giving a subscription as a present
    status: specify
    member_of: ${shop}
    body: |
      ## Problem

      People subscribe with a friend's address, and then have to remember to cancel.

      ## Options

      | Option | For | Against |
      |---|---|---|
      | A voucher for an amount | Quick to build | Feels like cash |
      | A code for three or six months | The friend picks grind and start | Codes need keeping |

      ## Recommendation

      The code. It ends by itself, and gets the [subscribers' price](${discount}.md).
  gift-spec:
    by: mason
    type: dev-spec
    title: Gift codes
    member_of: ${shop}
    acceptance_criteria:
      - "C1: A gift ends by itself"
      - "C2: A code works once"
    behaviours:
      - "C1: After the last bag of a gift, nobody is charged"
      - "C2: A used code is refused, with the day that it was used"
    body: |
      ## Problem

      See the [brief](${gift-brief}.md).

      ## Design

      The giver pays once and gets a code. The friend enters it with an address and a grind. If they
      subscribe already, the gift pays for their next bags.

      ## Out of scope

      Printed cards, and gifts abroad.

files:
  checkout/prices.py: |
    def total(bag: int, bags: int, percent_off: int) -> int:
        return bag * bags
  checkout/test_prices.py: |
    import sys

    from prices import total

    charged = total(bag=1298, bags=12, percent_off=15)
    if charged != 13240:
        sys.exit(f"12 bags at 12.98 less 15%: expected 132.40, charged {charged / 100:.2f}")
  shop/postage.csv: |
    up_to_grams,cents
    500,390
    2000,590
    5000,890
  shop/sold-out.html: |
    <p class="sold-out">Sold out. Back on {{ next_roast_day }}.</p>
  shop/brew-guide.md: |
    # Brew guide

    | Method | Coffee | Water | Grind | Time |
    |---|---|---|---|---|
    | Filter | 15 g | 250 g | Medium | 3 minutes |
    | Press | 30 g | 500 g | Coarse | 4 minutes |
    | Espresso | 18 g | 36 g in the cup | Fine | 28 seconds |
  wholesale/prices.md: |
    # Wholesale prices

    - Corner, under 10 kg a week: €27.00 a kilogram
    - Busy, 10 to 25 kg: €24.50
    - Flagship, over 25 kg: €22.50

    Delivery is free from 10 kg.
  wholesale/terms.md: |
    # Our terms

    - Order by noon on Sunday or Wednesday. We roast the next day, and deliver the day after.
    - We send one invoice a month. Please pay it within 14 days.
    - To leave, stop ordering.
  roastery/plan.csv: |
    day,coffee,kilograms
    Monday,House espresso,12
    Monday,Huila,8
    Thursday,House espresso,12
    Thursday,Guji,6
  roastery/newsletter.md: |
    # The Guji is here

    It grew in southern Ethiopia, dried in its fruit, and tastes of blueberry and cocoa.
    We roast the first batch on Thursday.
  vault/playbooks/shop-release.pipeline.md: |
    ---
    uid: "5c0ffee1"
    type: pipeline
    title: Shop release
    description: Takes finished work on the shop to a release.
    version: 1
    steps:
      - {id: freeze, stage: prepare}
      - id: test-order
        stage: check
        kind: verification
        of: freeze
        checks: [python3 -B checkout/test_prices.py]
      - {id: cut, stage: release, produces: release}
    ---

    ## Freeze

    Stop changing the shop, and name the files that go out.

    ## Test order

    Someone else prices an order by hand, and compares.

    ## Cut

    Create the release, and hand it in.
