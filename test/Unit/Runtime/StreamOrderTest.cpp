//===- StreamOrderTest.cpp - Frees that may overtake a use ----------------===//

#include "kernproof/Runtime/StreamOrder.h"

#include <gtest/gtest.h>

using namespace kernproof;

namespace {

constexpr StreamOrder::Stream A{10, false}, B{11, false}, C{12, false};
constexpr StreamOrder::Stream BlockingA{20, true}, BlockingB{21, true};
constexpr uint64_t Buffer = 1, Event = 1, OtherEvent = 2;

class StreamOrderTest : public testing::Test {
protected:
  StreamOrderTest() { Order.watch(Buffer); }
  void use(StreamOrder::Stream S) { Order.use(Buffer, {S}); }
  bool mayFree(StreamOrder::Stream S) { return !Order.free(Buffer, S); }

  StreamOrder Order;
};

TEST_F(StreamOrderTest, EachStreamCounts) {
  use(A);
  use(B);
  EXPECT_FALSE(mayFree(B));
}

TEST_F(StreamOrderTest, EventsChain) {
  use(A);
  Order.record(Event, A);
  Order.wait(B, Event);
  Order.record(OtherEvent, B);
  Order.wait(C, OtherEvent);
  EXPECT_TRUE(mayFree(C));
}

TEST_F(StreamOrderTest, AnEventCoversOnlyEarlierWork) {
  Order.record(Event, A);
  use(A);
  Order.wait(B, Event);
  Order.hostWaitedForEvent(Event);
  EXPECT_FALSE(mayFree(B));
}

TEST_F(StreamOrderTest, AnUnseenEventCoversEverything) {
  use(A);
  Order.wait(B, Event);
  EXPECT_TRUE(mayFree(B));
}

TEST_F(StreamOrderTest, BlockingStreamsDoNotOrderEachOther) {
  Order.legacyWork();
  use(BlockingA);
  EXPECT_FALSE(mayFree(BlockingB));
}

TEST_F(StreamOrderTest, LegacyWorkOrdersBlockingStreams) {
  use(A);
  Order.record(Event, A);
  Order.wait(BlockingA, Event);
  use(BlockingA);
  Order.legacyWork();
  EXPECT_TRUE(mayFree(BlockingB));
}

TEST_F(StreamOrderTest, LegacyStreamIgnoresNonBlockingOnes) {
  use(A);
  EXPECT_FALSE(mayFree(StreamOrder::Legacy));
}

} // namespace
