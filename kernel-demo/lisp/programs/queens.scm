;; Counts the ways to place n queens: backtracking over lists.

(define (safe? row placed)
  (let check ((distance 1) (placed placed))
    (or (null? placed)
        (and (not (= (car placed) (+ row distance)))
             (not (= (car placed) (- row distance)))
             (check (+ distance 1) (cdr placed))))))

(define (solutions untried tried placed)
  (if (null? untried)
      (if (null? tried) 1 0)
      (+ (if (safe? (car untried) placed)
             (solutions (append (cdr untried) tried) '() (cons (car untried) placed))
             0)
         (solutions (cdr untried) (cons (car untried) tried) placed))))

(define (benchmark n)
  (display (solutions (iota n) '() '()))
  (newline))

(benchmark 4)
(benchmark 5)
