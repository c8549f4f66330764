//go:build !purego

// The twin of model.ac, a diagonal at a time. Lanes outside the block have factors of zero.

#include "go_asm.h"
#include "textflag.h"

#define STATE   DI // *blockState
#define FACTORS SI // *factors of this diagonal
#define SHUFFLE R8 // *shuffle of this diagonal
#define AT      R9 // offset of this diagonal in a diagonals

#define LAST    Y0 // magnitudes on the diagonal before
#define FAR     Y1
#define TOP     Y2 // this block's share of its top edge; a column moves down a lane with each diagonal
#define BOTTOM  Y3 // likewise
#define ROWS    Y4 // steps across the left edge
#define RIGHT   Y5
#define AROUND  Y6
#define ROUNDED Y7
#define FLIP    Y8
#define LEVEL   Y9
#define CONTEXT Y10
#define ROTATE  Y15

#define VECTOR(field)  ·vectors+field(SB)
#define MEAN(term)     (factors_mean+32*term)(FACTORS)
#define SCALE(term)    (factors_scale+32*term)(FACTORS)

#define CLEAR4(at, base) \
	VMOVDQU LAST, (at)(base); VMOVDQU LAST, (at+32)(base); VMOVDQU LAST, (at+64)(base); VMOVDQU LAST, (at+96)(base)

// CLEAR_DIAGONALS clears all but DC. Memory whose last block reached diagonal 4 at most needs less.
#define CLEAR_DIAGONALS(base, extent, skip) \
	CLEAR4(32, base) \
	CMPL    extent, $4 \
	JLE     skip \
	CLEAR4(160, base) \
	CLEAR4(288, base) \
	VMOVDQU LAST, 416(base) \
	VMOVDQU LAST, 448(base) \
skip:

// START leaves the flags equal if the block has no AC coefficients.
#define START \
	MOVQ    s+0(FP), STATE \
	VPXOR   LAST, LAST, LAST \
	VPXOR   FAR, FAR, FAR \
	VPXOR   TOP, TOP, TOP \
	VPXOR   BOTTOM, BOTTOM, BOTTOM \
	VPXOR   RIGHT, RIGHT, RIGHT \
	VMOVDQU VECTOR(vectorConstants_rotate), ROTATE \
	MOVQ    blockState_left(STATE), AX \
	VMOVDQU summary_right(AX), ROWS \
	MOVQ    blockState_own(STATE), AX \
	CLEAR_DIAGONALS(AX, summary_extent(AX), residualsClear) \
	VMOVDQU LAST, (summary_bottom+28)(AX) \
	MOVQ    blockState_values(STATE), AX \
	CLEAR_DIAGONALS(AX, values_extent(AX), valuesClear) \
	MOVQ    blockState_extent(STATE), AT \
	IMUL3Q  $factors__size, AT, FACTORS \
	ADDQ    blockState_factors(STATE), FACTORS \
	IMUL3Q  $shuffle__size, AT, SHUFFLE \
	LEAQ    ·shuffles(SB), AX \
	ADDQ    AX, SHUFFLE \
	SHLQ    $5, AT

// COLUMNS sets AX to this diagonal's place in a summary's bottom.
#define COLUMNS(summary) \
	MOVQ AT, BX \
	SHRQ $3, BX \
	MOVQ summary(STATE), AX \
	SUBQ BX, AX

// PREDICT sets AROUND, ROUNDED, FLIP, LEVEL and CONTEXT.
#define PREDICT \
	COLUMNS(blockState_above) \
	VMOVDQU  (summary_bottom+4*const_lastDiagonal)(AX), Y11 \
	VPSUBD   TOP, Y11, Y11 \
	VPMULLD  MEAN(const_meanAbove), Y11, Y11 \
	VPMULLD  MEAN(const_meanLeft), ROWS, Y12 \
	MOVQ     blockState_first(STATE), AX \
	MOVQ     blockState_second(STATE), BX \
	VMOVDQU  (AX)(AT*1), Y13 \
	VMOVDQU  (BX)(AT*1), Y14 \
	VPMULLD  MEAN(const_meanFirst), Y13, Y13 \
	VPMULLD  MEAN(const_meanSecond), Y14, Y14 \
	VPADDD   Y13, Y14, Y13 \
	VPADDD   Y13, Y12, Y12 \
	VPADDD   Y12, Y11, Y11 \
	VPSRAD   $10, Y11, Y11 \
	VPMULLD  factors_reciprocal(FACTORS), Y11, Y11 \
	VPSRAD   $14, Y11, Y11                                  /* the mean */ \
	\
	MOVQ     blockState_aroundA(STATE), AX \
	MOVQ     blockState_aroundB(STATE), BX \
	VMOVDQU  (AX)(AT*1), AROUND \
	VPADDD   (BX)(AT*1), AROUND, AROUND \
	MOVQ     blockState_before(STATE), AX \
	VMOVDQU  (AX)(AT*1), Y12 \
	VPMULLD  SCALE(const_scaleComponent), Y12, Y12 \
	VMOVDQU  SCALE(const_scaleOne), LEVEL \
	VPSLLD   $4, LEVEL, LEVEL \
	VPADDD   Y12, LEVEL, LEVEL \
	VPMULLD  SCALE(const_scaleAround), AROUND, Y12 \
	VPADDD   Y12, LEVEL, LEVEL \
	VPMULLD  SCALE(const_scaleFar), FAR, Y12 \
	VPADDD   Y12, LEVEL, LEVEL \
	VPERMD   LAST, ROTATE, Y12 \
	VPADDD   LAST, Y12, Y13                                 /* near */ \
	VPERMD   Y12, ROTATE, Y12 \
	VPADDD   Y13, Y12, FAR                                  /* for the next diagonal */ \
	VPMULLD  SCALE(const_scaleNear), Y13, Y13 \
	VPADDD   Y13, LEVEL, LEVEL \
	VPABSD   Y11, Y12 \
	VPMINSD  VECTOR(vectorConstants_maxMagnitude), Y12, Y12 \
	VPMULLD  SCALE(const_scaleMean), Y12, Y12 \
	VPADDD   Y12, LEVEL, LEVEL \
	VPSRAD   $4, LEVEL, LEVEL                               /* the scale */ \
	VPMINSD  VECTOR(vectorConstants_maxScale), LEVEL, LEVEL \
	VPADDD   VECTOR(vectorConstants_four), LEVEL, LEVEL \
	VPMAXSD  VECTOR(vectorConstants_four), LEVEL, LEVEL \
	VCVTDQ2PS LEVEL, LEVEL                                  /* exact, so its bits are the logarithm */ \
	VPSUBD   VECTOR(vectorConstants_floatFour), LEVEL, LEVEL \
	VPADDD   LEVEL, LEVEL, Y12 \
	VPADDD   Y12, LEVEL, LEVEL \
	VPSRLD   $23, LEVEL, LEVEL \
	\
	VPADDD   VECTOR(vectorConstants_eight), Y11, ROUNDED \
	VPSRAD   $4, ROUNDED, ROUNDED \
	VPSLLD   $4, ROUNDED, Y12 \
	VPSUBD   Y12, Y11, Y11                                  /* the fraction */ \
	VPSRAD   $31, Y11, FLIP \
	VPABSD   Y11, Y11 \
	VPCMPGTD VECTOR(vectorConstants_one), Y11, Y12 \
	VPCMPGTD VECTOR(vectorConstants_four), Y11, Y11 \
	VPADDD   Y12, Y11, Y11 \
	VPSLLD   $5, Y11, Y11                                   /* 0, -1 or -2 times levelCount */ \
	VMOVDQU  VECTOR(vectorConstants_fractionLevels), Y12 \
	VPCMPGTD LEVEL, Y12, Y12 \
	VPAND    Y12, Y11, Y11 \
	VPADDD   VECTOR(vectorConstants_acContext), LEVEL, CONTEXT \
	VPSUBD   Y11, CONTEXT, CONTEXT

// OPEN sets LEVEL to the contexts that hold while the first diagonal has had only zeros.
#define OPEN \
	VPXOR     Y13, Y13, Y13 \
	VPCMPEQD  ROUNDED, Y13, Y13 \
	VPADDD    shuffle_open(SHUFFLE), LEVEL, LEVEL \
	VPBLENDVB Y13, LEVEL, CONTEXT, LEVEL

// UPDATE takes the values in Y11 and the residuals in Y12, and moves to the next diagonal.
// It leaves the flags equal after the last.
#define UPDATE \
	VPMULLD factors_toColumn(FACTORS), Y11, Y13 \
	VPADDD  Y13, TOP, TOP \
	VPERMD  TOP, ROTATE, TOP \
	VPSIGND VECTOR(vectorConstants_rowSigns), Y13, Y13 \
	VPADDD  Y13, BOTTOM, BOTTOM \
	COLUMNS(blockState_own) \
	VMOVDQU BOTTOM, (summary_bottom+4*const_lastDiagonal)(AX) \
	VPERMD  BOTTOM, ROTATE, BOTTOM \
	VPMULLD factors_toRow(FACTORS), Y11, Y13 \
	VPSUBD  Y13, ROWS, ROWS \
	VPSIGND shuffle_columnSigns(SHUFFLE), Y13, Y13 \
	VPADDD  Y13, RIGHT, RIGHT \
	VPMULLD factors_step(FACTORS), Y11, Y11 \
	MOVQ    blockState_values(STATE), AX \
	VMOVDQU Y11, (AX)(AT*1) \
	VPABSD  Y12, LAST \
	VPSLLD  $4, LAST, LAST \
	VPMINSD VECTOR(vectorConstants_maxMagnitude), LAST, LAST \
	VPADDD  LAST, AROUND, Y12 \
	VPADDD  Y12, Y12, Y12 \
	VPADDD  AROUND, Y12, Y12 \
	VPSRAD  $3, Y12, Y12 \
	MOVQ    blockState_own(STATE), AX \
	VMOVDQU Y12, (AX)(AT*1) \
	SUBQ    $factors__size, FACTORS \
	SUBQ    $shuffle__size, SHUFFLE \
	SUBQ    $32, AT

#define FINISH \
	MOVQ    blockState_own(STATE), AX \
	VMOVDQU RIGHT, summary_right(AX) \
	VMOVD   X3, (summary_bottom+4*const_lastDiagonal)(AX) \
	MOVQ    blockState_above(STATE), AX \
	VMOVD   (summary_bottom+4*const_lastDiagonal)(AX), X11 \
	VPSUBD  X2, X11, X11 \
	VMOVD   X11, blockState_fromAbove(STATE) \
	VMOVD   X4, blockState_fromLeft(STATE) \
	VPSRLQ  $32, X0, X11 \
	VPADDD  X0, X11, X11 \
	VMOVD   X11, blockState_near(STATE) \
	VMOVD   X1, blockState_far(STATE) \
	VZEROUPPER

// func encodeAVX2(s *blockState, symbols *symbol) int
TEXT ·encodeAVX2(SB), NOSPLIT, $0-24
	MOVQ symbols+8(FP), R10
	XORL R11, R11 // symbols so far
	START
	JZ   done

diagonal:
	PREDICT
	MOVQ      blockState_block(STATE), AX
	ADDQ      shuffle_offset(SHUFFLE), AX
	VMOVDQU   (AX), X11
	VPSHUFB   shuffle_toLanes(SHUFFLE), X11, X11
	VPMOVSXWD X11, Y11
	VPSUBD    ROUNDED, Y11, Y12
	VPXOR     FLIP, Y12, Y12
	VPSUBD    FLIP, Y12, Y12
	VPSLLD    $16, Y12, Y12
	VPSRAD    $16, Y12, Y12
	TESTQ     R11, R11
	JNZ       emit

	// The open contexts hold up to the first residual that is not zero.
	OPEN
	VPXOR        Y13, Y13, Y13
	VPCMPEQD     Y12, Y13, Y13
	VMOVMSKPS    Y13, AX
	NOTL         AX
	TZCNTL       AX, AX
	VMOVD        AX, X13
	VPBROADCASTD X13, Y13
	VMOVDQU      VECTOR(vectorConstants_rows), Y14
	VPCMPGTD     Y13, Y14, Y13
	VPBLENDVB    Y13, CONTEXT, LEVEL, CONTEXT

emit:
	VPSRAD  $31, Y12, Y13
	VPADDD  Y12, Y12, Y14
	VPXOR   Y13, Y14, Y13
	VPSLLD  $16, CONTEXT, CONTEXT
	VPOR    CONTEXT, Y13, Y13
	VMOVDQU shuffle_toFront(SHUFFLE), Y14
	VPERMD  Y13, Y14, Y13
	VMOVDQU Y13, (R10)(R11*4)
	ADDQ    shuffle_count(SHUFFLE), R11
	UPDATE
	JNZ     diagonal

done:
	FINISH
	MOVQ R11, ret+16(FP)
	RET

#define X        R10 // the state for the next symbol
#define OTHER    R11
#define WORDS    R12
#define LANE     R13
#define CONTEXTS R14 // the open contexts, or the ordinary ones

// REFILL uses BX and DX.
#define REFILL \
	MOVL    (WORDS), DX \
	RORXQ   $32, X, BX \
	ORQ     DX, BX \
	LEAQ    4(WORDS), DX \
	CMPQ    X, $(const_minState-1) \
	CMOVQLS BX, X \
	CMOVQLS DX, WORDS

// The frame holds the open contexts at 0, the ordinary ones at 32 and the tables' address at 64.
//
// func decodeAVX2(s *blockState, d *decoder)
TEXT ·decodeAVX2(SB), NOSPLIT, $72-16
	MOVQ d+8(FP), CX
	MOVQ decoder_state(CX), X
	MOVQ decoder_other(CX), OTHER
	MOVQ decoder_data(CX), WORDS
	ADDQ decoder_at(CX), WORDS
	MOVQ decoder_tables(CX), AX
	MOVQ AX, 64(SP)
	MOVQ SP, CONTEXTS
	START
	MOVQ blockState_block(STATE), AX
	CLEAR4(0, AX)
	JZ   done

diagonal:
	PREDICT
	VMOVDQU CONTEXT, 32(SP)
	VPXOR   Y12, Y12, Y12
	MOVQ    shuffle_first(SHUFFLE), LANE
	CMPQ    CONTEXTS, SP
	JNE     symbol
	OPEN
	VMOVDQU LEVEL, (SP)

symbol:
	IMUL3L  $decodeTable__size, (CONTEXTS)(LANE*4), CX
	ADDQ    64(SP), CX
	MOVL    X, DX
	ANDL    $(1<<const_probabilityBits-1), DX // the slot
	MOVL    DX, AX
	SHRL    $(const_probabilityBits-const_lookupBits), AX
	MOVBLZX decodeTable_first(CX)(AX*1), AX   // the token
	SHRQ    $const_probabilityBits, X

search:
	MOVWLZX (decodeTable_starts+2)(CX)(AX*2), BX
	CMPL    DX, BX
	JAE     nextToken
	MOVWLZX decodeTable_starts(CX)(AX*2), CX
	SUBL    CX, BX
	SUBL    CX, DX
	IMULQ   BX, X
	ADDQ    DX, X
	REFILL
	CMPL    AX, $const_directTokens
	JAE     extraBits

number:
	// The numbers gather in Y12, since lanes stored one by one would be slow to load together.
	VMOVD        AX, X13
	VPBROADCASTD X13, Y13
	IMUL3Q       $32, LANE, BX
	LEAQ         VECTOR(vectorConstants_onlyLane), DX
	VPAND        (DX)(BX*1), Y13, Y13
	VPOR         Y13, Y12, Y12

	MOVQ    X, DX
	MOVQ    OTHER, X
	MOVQ    DX, OTHER
	CMPQ    CONTEXTS, SP
	JEQ     open

nextLane:
	INCQ LANE
	CMPQ LANE, shuffle_end(SHUFFLE)
	JB   symbol

	LEAQ         32(SP), CONTEXTS
	VPSLLD       $31, Y12, Y13
	VPSRLD       $1, Y12, Y12
	VPSRAD       $31, Y13, Y13
	VPXOR        Y13, Y12, Y12
	VPXOR        FLIP, Y12, Y11
	VPSUBD       FLIP, ROUNDED, ROUNDED
	VPADDD       ROUNDED, Y11, Y11
	VPAND        VECTOR(vectorConstants_low16), Y11, Y13
	VPSLLD       $16, Y11, Y11
	VPSRAD       $16, Y11, Y11
	VEXTRACTI128 $1, Y13, X14
	VPACKUSDW    X14, X13, X13
	VPSHUFB      shuffle_fromLanes(SHUFFLE), X13, X13
	MOVQ         blockState_block(STATE), AX
	ADDQ         shuffle_offset(SHUFFLE), AX
	VPOR         (AX), X13, X13
	VMOVDQU      X13, (AX)
	UPDATE
	JNZ          diagonal

done:
	FINISH
	MOVQ d+8(FP), CX
	MOVQ X, decoder_state(CX)
	MOVQ OTHER, decoder_other(CX)
	SUBQ decoder_data(CX), WORDS
	MOVQ WORDS, decoder_at(CX)
	RET

open:
	LEAQ    32(SP), DX
	TESTL   AX, AX
	CMOVQNE DX, CONTEXTS
	JMP     nextLane

nextToken:
	INCL AX
	JMP  search

extraBits:
	LEAL  (6-const_directTokens)(AX), CX
	SHRL  $1, CX
	ANDL  $1, AX
	ORL   $2, AX
	SHLXL CX, AX, AX
	BZHIL CX, X, DX
	ORL   DX, AX
	SHRXQ CX, X, X
	REFILL
	JMP   number

// func nonzeroAVX2(b *Block) uint64
TEXT ·nonzeroAVX2(SB), NOSPLIT, $0-16
	MOVQ      b+0(FP), AX
	VPXOR     Y0, Y0, Y0
	VMOVDQU   (AX), Y1
	VMOVDQU   64(AX), Y2
	VPACKSSWB 32(AX), Y1, Y1
	VPACKSSWB 96(AX), Y2, Y2
	VPERMQ    $0xd8, Y1, Y1
	VPERMQ    $0xd8, Y2, Y2
	VPCMPEQB  Y0, Y1, Y1
	VPCMPEQB  Y0, Y2, Y2
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y2, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	NOTQ      AX
	MOVQ      AX, ret+8(FP)
	VZEROUPPER
	RET
